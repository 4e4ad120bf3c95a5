;;; ime-server.el --- The client of `ime serve'  -*- lexical-binding: t -*-

;;; Commentary:

;; Emacs uses one session of one server process.  The server is started on first
;; use, and restarted if it exits or times out.

;;; Code:

(require 'json)

(defgroup ime nil "Pinyin input method." :group 'leim)

(defcustom ime-command '("ime" "serve")
  "The server's program and its arguments."
  :type '(repeat string))

(defcustom ime-timeout 10
  "Seconds to wait for a response before restarting the server."
  :type 'number)

(defvar ime-server--process nil)
(defvar ime-server--open-result nil
  "The result of the `open' method, or nil while no server runs.")
(defvar ime-server--press-history nil
  "The `press' parameters of this composition, newest first.
They are replayed after a restart.")
(defvar ime-server--reconverted-text nil
  "The text that this composition has replaced in the buffer, or nil.")
(defvar ime-server--last-request-id 0)

(defun ime-server-live-p ()
  "Return non-nil if the server is running and has an open session."
  (and ime-server--open-result (eq (process-status ime-server--process) 'run)))

(defun ime-server-start ()
  "Start the server unless it is running, and replay the composition to it."
  (unless (ime-server-live-p)
    (ime-server--stop)
    (unless (executable-find (car ime-command))
      (user-error "ime: cannot run %s" (car ime-command)))
    (let ((default-directory (expand-file-name "~/")))
      (setq ime-server--process
            (make-process :name "ime" :command ime-command :noquery t
                          :connection-type 'pipe :coding 'utf-8-unix :sentinel #'ignore
                          :filter (lambda (process text)
                                    (process-put process 'output
                                                 (concat (process-get process 'output) text))))))
    (setq ime-server--open-result
          (ime-server--send-request "open" '((mode . "chinese") (can_delete_text . t))))
    (dolist (params (reverse ime-server--press-history))
      (ime-server--call-in-session (if (assq 'key params) "press" "reconvert") params))))

(defun ime-server-get-bound-keys (state)
  "Return the names of the keys that have an action in STATE.
STATE is `idle' or `composing', or `reconvert' for that action's keys."
  (alist-get state (alist-get 'keys ime-server--open-result)))

(defun ime-server-press-key (params)
  "Call `press' with PARAMS.  Return the view, or nil if the server is gone."
  (let ((view (ime-server--call-with-restart "press" params)))
    (when view
      (setq ime-server--press-history
            (cond ((equal (alist-get 'preedit view) "") nil)
                  ((equal (alist-get 'commit view) "")
                   (cons params ime-server--press-history))
                  (t (list params))))
      (let ((deleted-length (alist-get 'delete_before view)))
        (cond ((> deleted-length 0)
               (setq ime-server--reconverted-text
                     (substring (alist-get 'context params) (- deleted-length))))
              ((not (equal (alist-get 'commit view) ""))
               (setq ime-server--reconverted-text nil)))))
    view))

(defun ime-server-reconvert-text (params)
  "Call `reconvert' with PARAMS.  Return the view if a composition has started."
  (let ((view (ime-server--call-with-restart "reconvert" params)))
    (when (alist-get 'handled view)
      (setq ime-server--press-history (list params)
            ime-server--reconverted-text (alist-get 'text params))
      view)))

(defun ime-server-end-composition (method &rest params)
  "Call METHOD, \"flush\" or \"cancel\", with PARAMS, and return the view."
  (let ((view (ime-server--call-with-restart method params)))
    (when (or view (equal method "cancel"))
      (setq view (or view `((commit . ,(or ime-server--reconverted-text ""))))
            ime-server--press-history nil
            ime-server--reconverted-text nil))
    view))

(defun ime-server-rewrite-text (text context)
  "Return TEXT with its pinyin converted.  CONTEXT is the text before it."
  (ime-server-start)
  (ime-server--send-request "rewrite" `((text . ,text) (context . ,context))))

(defun ime-server-take-uncommitted-letters ()
  "Discard the composition.  Return the text it reconverts, or its printable keys."
  (prog1 (or ime-server--reconverted-text
             (mapconcat (lambda (params)
                          (let ((key (alist-get 'key params)))
                            (if (length= key 1) key "")))
                        (reverse ime-server--press-history) ""))
    (setq ime-server--press-history nil
          ime-server--reconverted-text nil)))

(defun ime-server--call-with-restart (method params)
  "Call METHOD with PARAMS, restarting the server once if that fails.
Return the result, or show the error and return nil."
  (condition-case error-data
      (condition-case nil
          (progn (ime-server-start) (ime-server--call-in-session method params))
        (user-error (ime-server-start)
                    (ime-server--call-in-session method params)))
    (user-error (message "%s" (error-message-string error-data)) nil)))

(defun ime-server--call-in-session (method params)
  "Call METHOD with PARAMS and the session id."
  (ime-server--send-request method (cons (assq 'session ime-server--open-result) params)))

(defun ime-server--send-request (method params)
  "Call METHOD with PARAMS, and return the result.
Signal `user-error' for an error response, a timeout or an exited server."
  (let ((process ime-server--process)
        (deadline (+ (float-time) ime-timeout))
        (id (setq ime-server--last-request-id (1+ ime-server--last-request-id)))
        response)
    (ignore-errors
      (process-send-string
       process
       (concat (ime-server--encode-json
                `((jsonrpc . "2.0") (id . ,id) (method . ,method) (params . ,params)))
               "\n")))
    (while (and (not (setq response (ime-server--take-response process id)))
                (< (float-time) deadline)
                (or (let ((inhibit-quit nil)) (accept-process-output process 0.1 nil 0))
                    (eq (process-status process) 'run))))
    (unless response
      (let ((error-line (or (process-get process 'error-line) "the server does not respond")))
        (ime-server--stop)
        (user-error "ime: %s" (replace-regexp-in-string "\\`ime: " "" error-line))))
    (when (assq 'error response)
      (user-error "ime: %s" (alist-get 'message (alist-get 'error response))))
    (let* ((result (alist-get 'result response))
           (notice (and (consp result) (alist-get 'notice result))))
      (unless (member notice '(nil ""))
        (message "ime: %s" notice))
      result)))

(defun ime-server--take-response (process id)
  "Return the response to request ID from the output of PROCESS, or nil.
A line that is not JSON comes from standard error, and is kept for reporting."
  (let (response end)
    (while (and (not response)
                (setq end (string-search "\n" (or (process-get process 'output) ""))))
      (let* ((output (process-get process 'output))
             (line (substring output 0 end)))
        (process-put process 'output (substring output (1+ end)))
        (if (string-prefix-p "{\"jsonrpc\"" line)
            (let ((message (ime-server--parse-json line)))
              (setq response (and (eql (alist-get 'id message) id) message)))
          (process-put process 'error-line line))))
    response))

(defun ime-server--encode-json (object)
  "Return OBJECT as one line of JSON.
`json-serialize' is faster, but it may be missing, and it rejects raw bytes."
  (or (ignore-errors (json-serialize object :false-object :json-false))
      (let ((json-encoding-pretty-print nil))
        (json-encode object))))

(defun ime-server--parse-json (line)
  "Parse LINE into alists and lists, with nil for false and null."
  (if (json-available-p)
      (json-parse-string line :object-type 'alist :array-type 'list
                         :false-object nil :null-object nil)
    (let ((json-object-type 'alist) (json-key-type 'symbol) (json-array-type 'list)
          (json-false nil) (json-null nil))
      (json-read-from-string line))))

(defun ime-server--stop ()
  "Kill the server process, if there is one."
  (when ime-server--process
    (delete-process ime-server--process))
  (setq ime-server--open-result nil))

(provide 'ime-server)
;;; ime-server.el ends here
