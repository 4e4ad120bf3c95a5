;;; ime-popup.el --- The preedit and the candidates, in overlays  -*- lexical-binding: t -*-

;;; Commentary:

;; The preedit is drawn at point, and the candidates in extra screen rows below
;; it.  That needs no child frame and covers no text.

;;; Code:

(defface ime-preedit '((t :inherit underline))
  "The keys being composed." :group 'ime)

(defface ime-candidate '((t :inherit secondary-selection :extend nil))
  "The row of candidates." :group 'ime)

(defface ime-highlighted '((t :inherit default :inverse-video t))
  "The candidate that SPC selects." :group 'ime)

(defvar ime-popup--overlays nil
  "The overlays that are currently shown.")

(defvar ime-popup--anchor nil
  "The last `ime-popup--prepare-window' result, as (COLUMN . STATE), or nil.
STATE holds the values that it depends on.")

(defvar ime-popup--width nil
  "The last `ime-popup-get-width' result, as (COLUMNS . STATE).
STATE holds the values that it depends on.")

(defun ime-popup-get-width ()
  "Return the number of columns that a row can use without wrapping.
Measuring selects the window again, which makes redisplay update all of it."
  (let ((state (list (selected-window) (window-body-width) (window-start))))
    (unless (and ime-popup--anchor (equal state (cdr ime-popup--width)))
      (setq ime-popup--width
            (cons (max 1 (- (window-max-chars-per-line)
                            (ceiling (line-number-display-width 'columns))))
                  state)))
    (car ime-popup--width)))

(defun ime-popup-get-size ()
  "Return the columns and rows for candidates, as parameters for the server."
  `((width . ,(ime-popup-get-width))
    (height . ,(max 1 (if (minibufferp)
                          (1- (/ (frame-height) 4))
                        (- (window-body-height) 3))))))

(defun ime-popup-hide ()
  "Remove the preedit and the candidates."
  (ime-popup--delete-overlays)
  (setq ime-popup--anchor nil))

(defun ime-popup--delete-overlays ()
  "Delete the overlays that are currently shown."
  (mapc #'delete-overlay ime-popup--overlays)
  (setq ime-popup--overlays nil))

(defun ime-popup-show (view)
  "Draw VIEW, the alist that the server returned for a key."
  (ime-popup--delete-overlays)
  (let* ((preedit (propertize (alist-get 'preedit view) 'face 'ime-preedit))
         (cursor (alist-get 'cursor view))
         (rows (mapcar (lambda (pieces) (mapconcat #'ime-popup--propertize-piece pieces ""))
                       (or (alist-get 'candidate_rows view)
                           (list (alist-get 'candidate_row view)))))
         (column (ime-popup--prepare-window (length rows)))
         (indent (max 0 (min (1- column) (- (ime-popup-get-width) (string-width (car rows))))))
         (candidate-line (mapconcat (lambda (row) (concat "\n" (make-string indent ?\s) row))
                                    rows "")))
    (if (eolp)
        (ime-popup--add-overlay (point) (concat preedit " " candidate-line) cursor)
      (ime-popup--add-overlay (point) preedit cursor)
      (let ((next-row (save-excursion (vertical-motion 1) (point))))
        (if (>= next-row (line-end-position))
            (ime-popup--add-overlay (line-end-position) candidate-line)
          (ime-popup--add-overlay next-row (concat candidate-line "\n")))))))

(defun ime-popup--prepare-window (row-count)
  "Scroll so that ROW-COUNT rows fit below point, and return its screen column.
Both simulate a redisplay, so they are skipped while nothing has changed."
  (let ((state (list row-count (selected-window) (window-start) (window-body-height)
                     (window-body-width) (current-buffer) (buffer-modified-tick) (point))))
    (unless (equal state (cdr ime-popup--anchor))
      (ime-popup--scroll-if-needed row-count)
      (setq ime-popup--anchor
            (cons (- (current-column) (save-excursion (vertical-motion 0) (current-column)))
                  state)))
    (car ime-popup--anchor)))

(defun ime-popup--propertize-piece (piece)
  "Return the text of PIECE, a list (ROLE TEXT), in the face for its role."
  (propertize (cadr piece)
              'face (if (equal (car piece) "highlighted") 'ime-highlighted 'ime-candidate)))

(defun ime-popup--add-overlay (position text &optional cursor)
  "Show TEXT at buffer POSITION, with the cursor at index CURSOR of TEXT."
  (when (and cursor (< cursor (length text)))
    (put-text-property cursor (1+ cursor) 'cursor t text))
  (let ((overlay (make-overlay position position)))
    (overlay-put overlay 'window (selected-window))
    (overlay-put overlay 'after-string text)
    (push overlay ime-popup--overlays)))

(defun ime-popup--scroll-if-needed (row-count)
  "Scroll if ROW-COUNT candidate rows would pass the bottom of the window."
  (let ((text-rows (- (window-body-height) row-count 1)))
    (when (and (not (minibufferp))
               (eq (window-buffer) (current-buffer))
               (> text-rows 1)
               (< (save-excursion
                    (goto-char (window-start))
                    (if (= (vertical-motion text-rows) text-rows) (1- (point)) (point-max)))
                  (point)))
      (recenter (- -2 row-count)))))

(provide 'ime-popup)
;;; ime-popup.el ends here
