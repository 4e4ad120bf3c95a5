;;; ime.el --- Pinyin input method  -*- lexical-binding: t; coding: utf-8 -*-

;; Package-Requires: ((emacs "28.1"))
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; The input method "ime".  It sends keys to `ime serve' and draws the returned
;; views in overlays, which also work in a terminal.  The shell command
;; `ime editor emacs --install' sets it up.

;;; Code:

(require 'ime-server (expand-file-name "ime-server" (file-name-directory (macroexp-file-name))))
(require 'ime-popup (expand-file-name "ime-popup" (file-name-directory (macroexp-file-name))))

(declare-function c-in-literal "cc-engine")

(defcustom ime-auto-english t
  "Whether keys stay English in code, outside comments and strings."
  :type 'boolean :group 'ime)

(defvar-local ime-private nil
  "Non-nil means that nothing typed in this buffer is learned.")
(put 'ime-private 'safe-local-variable #'booleanp)

(defvar ime-change-hook nil
  "Run when the input method is turned on or off.")

(defvar-local ime--active nil
  "Non-nil while the input method is on in this buffer.")

;; An input method stays on when the major mode changes.
(put 'ime--active 'permanent-local t)
(put 'ime--report-backspace 'permanent-local-hook t)
(put 'ime--update-title 'permanent-local-hook t)

(defvar ime--view nil
  "The server's last view, or nil if it has no preedit and no candidates.")

(defvar ime--context-position nil
  "The buffer and the position of the last context that the server was given.")

(defvar ime--off-position nil
  "The result of `ime--get-position' when the input method was last turned off.
If it is turned on again there, the next key is converted even in code.")

(defconst ime--max-document-length 150000
  "Characters sent as context at most.  Even with escapes, they fit in one request.")

(defvar ime--idle-map (make-sparse-keymap)
  "Keymap of the named keys that have an action between compositions.")

(add-to-list 'minor-mode-map-alist (cons 'ime--active ime--idle-map))
(define-key ime--idle-map [ime-resume] #'ime--resume-composition)

;;;; Turning it on and off

(defun ime-activate (&optional _name)
  "Turn the input method on.  `toggle-input-method' calls this."
  (ime-server-start)
  (dolist (name (ime-server-get-bound-keys 'idle))
    (unless (equal name "backspace")
      (dolist (event (ime--get-events name))
        (define-key ime--idle-map (vector event) #'ime--press-idle-key))))
  (setq-local input-method-function #'ime--input-method)
  (setq deactivate-current-input-method-function #'ime-deactivate
        ime--active t)
  (add-hook 'pre-command-hook #'ime--report-backspace nil t)
  (add-hook 'post-command-hook #'ime--update-title nil t)
  (when (minibufferp)
    (add-hook 'minibuffer-exit-hook #'deactivate-input-method nil t))
  (run-hooks 'ime-change-hook))

(defun ime-deactivate ()
  "Turn the input method off."
  (kill-local-variable 'input-method-function)
  (setq ime--active nil
        ime--off-position (ime--get-position))
  (remove-hook 'pre-command-hook #'ime--report-backspace t)
  (remove-hook 'post-command-hook #'ime--update-title t)
  (run-hooks 'ime-change-hook))

(register-input-method "ime" "Chinese-GB" #'ime-activate "中" "Pinyin, by whole sentences")

(defun ime-set-default-input-method ()
  "Make this the `default-input-method', unless the user has chosen another.
The language environment's own default does not count as a choice."
  (when (member default-input-method
                (list nil (get-language-info current-language-environment 'input-method)))
    (setq default-input-method "ime")))

(defun ime-status ()
  "Return 中 while keys are converted, EN in code, and \"\" while it is off."
  (cond ((not ime--active) "")
        ((equal (ime--get-syntax-region) "code") "EN")
        (t "中")))

(defun ime--update-title ()
  "Show the result of `ime-status' in the mode line."
  (let ((title (ime-status)))
    (unless (equal title current-input-method-title)
      (setq current-input-method-title title)
      (force-mode-line-update))))

;;;; Keys

(defconst ime--key-names-by-event
  '((?\r . "enter") (return . "enter") (?\t . "tab") (tab . "tab") (backtab . "s-tab")
    (?\d . "backspace") (backspace . "backspace") (?\e . "escape") (?\0 . "c-space")
    (deletechar . "delete") (C-deletechar . "c-delete") (prior . "pageup") (next . "pagedown"))
  "The server's names for the events that Emacs names differently.")

(defun ime--get-events (name)
  "Return the events for the key that the server calls NAME."
  (if (rassoc name ime--key-names-by-event)
      (delq nil (mapcar (lambda (pair) (and (equal (cdr pair) name) (car pair)))
                        ime--key-names-by-event))
    (let ((case-fold-search nil))
      (string-match "\\`\\(\\(?:[cs]-\\)*\\)\\(.+\\)" name)
      (let ((modifiers (upcase (match-string 1 name)))
            (key (match-string 2 name)))
        (listify-key-sequence
         (kbd (format (if (length= key 1) "%s%s" "%s<%s>") modifiers key)))))))

(defun ime--get-key-name (event)
  "Return the server's name for EVENT, or nil if the server does not use it."
  (if (and (integerp event) (<= 32 event 126))
      (string event)
    (let ((name (or (alist-get event ime--key-names-by-event)
                    (and (atom event)
                         (downcase (single-key-description event t))))))
      (car (member name (ime-server-get-bound-keys 'composing))))))

(defun ime--input-method (key)
  "Return the events that KEY produces, as an `input-method-function'.
If KEY starts a composition, this reads keys until there is a commit."
  (if (or (not (ime--get-key-name key))
          (and buffer-read-only (not inhibit-read-only))
          (bound-and-true-p read-hide-char) ; a password prompt
          overriding-local-map
          (and overriding-terminal-local-map
               (lookup-key overriding-terminal-local-map (vector key))))
      (list key)
    ;; Garbage collection takes tens of milliseconds, so postpone it until the commit.
    (let ((gc-cons-threshold (max gc-cons-threshold (* 32 1024 1024))))
      (ime--read-composition (ime--press-key key)))))

(defun ime--read-composition (events)
  "Send keys to the server until there are events for Emacs or the view is empty.
Return EVENTS, the events so far, with the new ones appended."
  (let ((input-method-function nil)
        (will-resume nil))
    (unwind-protect
        (progn
          (while (and ime--view (or (not events) (ime--composing-in-minibuffer-p)))
            (unless (input-pending-p)
              (ime-popup-show ime--view))
            (setq events (append events (ime--press-key (ime--read-key)))))
          ;; A preedit or predictions can remain after a commit.  Emacs inserts the
          ;; commit first, and the `ime-resume' event then calls this again.
          (when (and ime--view (not (minibufferp)))
            (setq events (append events '(ime-resume))
                  will-resume t)))
      (ime-popup-hide)
      (when (and ime--view (not will-resume))
        (setq ime--view nil)
        ;; Cancelling a reconversion commits the original text.
        (insert (alist-get 'commit (ime-server-end-composition "cancel"))))))
  events)

(defun ime--composing-in-minibuffer-p ()
  "Return non-nil during a composition in the minibuffer.
Events are held back there, because Isearch exits its minibuffer at the first."
  (and (minibufferp) (ime--composing-p)))

(defun ime--composing-p ()
  "Return non-nil if there are uncommitted keys."
  (and ime--view (not (equal (alist-get 'preedit ime--view) ""))))

(defun ime--read-key ()
  "Read one event, with a terminal's escape sequences decoded."
  (let* ((inhibit-quit t)
         (message (current-message))
         (event (read-key message)))
    (setq quit-flag nil)
    ;; After ESC or C-x, `read-key' may have read one more event than it returns.
    (pcase (append (this-single-command-keys) nil)
      (`(?\e ,(and (pred characterp) next)) (event-convert-list (list 'meta next)))
      (`(,(pred integerp) . ,rest)
       (dolist (next (reverse rest) event)
         (push (cons 'no-record next) unread-command-events)))
      (_ event))))

(defun ime--resume-composition ()
  "Continue to show the current view and to read keys for it."
  (interactive)
  (setq this-command last-command)
  (ime--queue-events (ime--read-composition nil)))

(defun ime--press-idle-key ()
  "Send the key that invoked this command to the server."
  (interactive)
  (if (and (use-region-p)
           (member (ime--get-key-name last-command-event) (ime-server-get-bound-keys 'reconvert)))
      (ime-reconvert-region (region-beginning) (region-end))
    (ime--press-key last-command-event)
    (ime--resume-composition)))

(defun ime--queue-events (events)
  "Have Emacs execute EVENTS next, without passing them to the input method."
  (setq unread-post-input-method-events (append events unread-post-input-method-events)))

(defun ime--report-backspace ()
  "Tell the server about a Backspace, which reverts learning the last commit."
  (when (and (memq last-command-event '(?\d backspace))
             (not (bound-and-true-p read-hide-char))
             (ime-server-live-p))
    (ime--press-key last-command-event)))

(defun ime--press-key (event &optional force)
  "Send EVENT to the server, and return the events for Emacs to execute.
An event that the server does not use commits the letters as typed.
With FORCE, the key is converted even in code."
  (let* ((name (ime--get-key-name event))
         (view (if name
                   (ime-server-press-key
                    `((key . ,name) ,@(ime-popup-get-size)
                      ,@(unless (ime--composing-p)
                          `(,@(ime--get-buffer-params (point))
                            (force . ,(or force (equal ime--off-position (ime--get-position))
                                          :json-false))
                            (place . ,(ime--get-syntax-region))))))
                 (ime-server-end-composition "flush" '(convert . :json-false)))))
    (setq ime--view (and (or (alist-get 'candidates view)
                             (not (member (alist-get 'preedit view) '(nil ""))))
                         view))
    (unless view ; the server is gone
      (deactivate-input-method))
    (when (> (alist-get 'delete_before view 0) 0)
      (delete-region (- (point) (alist-get 'delete_before view)) (point)))
    (append (ime--convert-to-events
             (if view (alist-get 'commit view) (ime-server-take-uncommitted-letters)))
            (unless (and name (alist-get 'handled view))
              (list event)))))

(defun ime--convert-to-events (text)
  "Return the events that insert TEXT.
If TEXT has control characters, whose events would run commands, insert it
directly and return nil."
  (if (string-match-p "[\0-\x1f\x7f]" text)
      (progn (insert text) nil)
    (string-to-list text)))

;;;; The state of the buffer

(defun ime--get-position ()
  "Return a value that changes with every edit and every movement of point."
  (list (current-buffer) (buffer-chars-modified-tick) (point)))

(defun ime--get-context (position)
  "Return up to 1000 characters before POSITION, without a minibuffer prompt."
  (buffer-substring-no-properties (max (minibuffer-prompt-end) (- position 1000)) position))

(defun ime--get-buffer-params (position)
  "Return the parameters that describe the buffer and POSITION to the server.
The server follows continuous typing from short contexts.  After any other
command it gets the text from the start, so that it sees an open code block."
  (let ((is-continuous
         (and (eq (car ime--context-position) (current-buffer))
              (< (abs (- position (cdr ime--context-position))) 300)
              (symbolp last-command)
              (string-match-p "self-insert\\|newline\\|return\\|delete-backward"
                              (symbol-name last-command)))))
    (setq ime--context-position (cons (current-buffer) position))
    `((context . ,(if (or is-continuous (minibufferp) (derived-mode-p 'prog-mode))
                      (ime--get-context position)
                    (ime--get-document-prefix position)))
      ;; Without a mode for the file's type, the server goes by the file's name.
      (syntax . ,(cond ((minibufferp) "text")
                       ((memq major-mode '(fundamental-mode text-mode)) "")
                       (t (symbol-name major-mode))))
      ,@(ime--get-privacy-params))))

(defun ime--get-document-prefix (position)
  "Return the text before POSITION.
Beyond `ime--max-document-length', only the delimiters of code blocks are kept."
  (let ((start (max (point-min) (- position ime--max-document-length)))
        (case-fold-search t)
        (delimiters nil))
    (save-excursion
      (save-match-data
        (goto-char (point-min))
        (while (re-search-forward
                "^[ \t]*\\(?:```\\|~~~\\|#\\+\\(?:begin\\|end\\)_\\).\\{0,40\\}" start t)
          (push (concat (match-string-no-properties 0) "\n") delimiters))))
    ;; They are dropped in pairs, so that an opening one is not taken for a closing one.
    (let ((dropped-count (* 2 (/ (max 0 (- (length delimiters) 2000)) 2))))
      (concat (apply #'concat (nthcdr dropped-count (nreverse delimiters)))
              (buffer-substring-no-properties start position)))))

(defun ime--get-edited-buffer ()
  "Return the buffer that the typed text concerns.
For the minibuffer, as in a search, it is the buffer that was current before."
  (let ((window (and (minibufferp) (minibuffer-selected-window))))
    (if window (window-buffer window) (current-buffer))))

(defun ime--get-privacy-params ()
  "Return the `press' parameters by which the server decides whether to learn.
The server checks the path against its list of sensitive paths."
  (let* ((buffer (ime--get-edited-buffer))
         (file-buffer (or (buffer-base-buffer buffer) buffer))
         (private (or ime-private
                      (buffer-local-value 'ime-private buffer)
                      (buffer-local-value 'ime-private file-buffer))))
    `((path . ,(or (buffer-file-name file-buffer) ""))
      (private . ,(if private t :json-false)))))

(defun ime--get-syntax-region ()
  "Return \"text\", \"comment\", \"string\" or \"code\" for point."
  (cond ((not (and ime-auto-english (derived-mode-p 'prog-mode))) "text")
        ;; CC Mode hides a string that is not closed yet from `syntax-ppss'.
        ((bound-and-true-p c-buffer-is-cc-mode)
         (pcase (save-excursion (c-in-literal))
           ('string "string")
           ('nil "code")
           (_ "comment")))
        (t (let ((state (save-excursion (syntax-ppss))))
             (cond ((nth 3 state) "string")
                   ((nth 4 state) "comment")
                   (t "code"))))))

;;;; Pinyin that is already in the buffer

(defun ime-convert ()
  "Convert the region, or compose the letters before point again."
  (interactive "*")
  (ime-server-start)
  (if (use-region-p)
      (ime-convert-region (region-beginning) (region-end))
    (let* ((start (save-excursion
                    (skip-chars-backward "A-Za-z'" (max (point-min) (- (point) 256)))
                    (skip-chars-forward "'")
                    (point)))
           (keys (if (< start (point))
                     (delete-and-extract-region start (point))
                   (user-error "There is no pinyin before point")))
           (events (ime--read-composition
                    (mapcan (lambda (key) (ime--press-key key t)) keys))))
      (ime--queue-events (or events (ime--convert-to-events keys))))))

(defun ime-reconvert-region (start end)
  "Choose again among the candidates for the hanzi between START and END."
  (interactive "*r")
  (ime-server-start)
  (when (setq ime--view
              (ime-server-reconvert-text
               `((text . ,(buffer-substring-no-properties start (min end (+ start 1000))))
                 ,@(ime-popup-get-size)
                 ,@(ime--get-buffer-params start))))
    (goto-char start)
    (delete-region start end)
    (deactivate-mark)
    (ime--queue-events (ime--read-composition nil))))

(defun ime-convert-region (start end)
  "Replace the pinyin between START and END by its best conversion."
  (interactive "*r")
  (save-excursion
    (let ((end (copy-marker end t)))
      (goto-char start)
      (while (< (point) end)
        (let* ((line-end (min end (line-end-position)))
               (old-text (buffer-substring-no-properties (point) line-end))
               (new-text (ime-server-rewrite-text old-text (ime--get-context (point)))))
          (unless (equal new-text old-text)
            (let ((old-start (point)))
              (goto-char line-end)
              (insert-before-markers new-text) ; a marker at the end stays at the end
              (delete-region old-start line-end))))
        (forward-line))
      (set-marker end nil))))

(provide 'ime)
;;; ime.el ends here
