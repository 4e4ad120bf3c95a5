" Sends keys to the server, and applies the views that it returns to the buffer and the pop-up.
" docs/reference/protocol.md describes requests and views.
"
" The on/off switch is Vim's 'iminsert', and keys are caught by language mappings (:help lmap).
" These apply to typed keys only, so other mappings, pasted text and the . command are not
" converted. They exist only in Insert and Command-line mode, so f and t never see them.

scriptencoding utf-8
let s:saved_cpoptions = &cpoptions
set cpoptions&vim

let s:EMPTY_VIEW = {'preedit': '', 'candidates': [], 'commit': '', 'handled': 1, 'notice': ''}
let s:REFRESH_KEYS = "\<Cmd>call ime#refresh()\<CR>"
let s:MAX_KEYS = 256

let s:view = s:EMPTY_VIEW
let s:is_active = 0   " whether Vim applies language mappings in the current mode
let s:scope = []      " the result of s:get_scope() when s:is_active was last determined
let s:notice = ''
let s:off_position = []     " the result of s:get_position() when it was last turned off
let s:forced_position = []  " where it was turned off and on again, which converts even in code
let s:composition_position = []  " [buffer, line, column], while composing in Insert mode

" For 'statusline': 中 while keys are converted, EN in code, and '' while the input method is off.
function! ime#status() abort
  if &iminsert != 1 || &keymap !=# ''
    return ''
  endif
  let is_idle = s:get_mode() ==# 'i' && !ime#composing()
  return is_idle && ime#buffer#get_syntax_region() ==# 'code' ? 'EN' : '中'
endfunction

" Returns whether there are uncommitted keys.
function! ime#composing() abort
  return s:view.preedit !=# ''
endfunction

" Turns the input method on or off. Returns the keys that the toggle mapping expands to.
function! ime#toggle() abort
  if &keymap !=# ''
    return "\<C-^>"
  endif
  let s:scope = s:get_scope()
  if s:is_active
    let commit_keys = !s:is_popup_needed() ? ''
          \ : s:apply_view(ime#server#end_composition('flush', {'convert': v:false}))
    let [s:is_active, s:off_position] = [0, s:get_position()]
    call ime#macro#record_key('', commit_keys)
    call feedkeys(s:REFRESH_KEYS, 'in')
    return commit_keys . "\<C-^>"
  endif
  let s:is_active = s:activate()
  let s:forced_position = s:off_position
  call ime#buffer#invalidate_context()
  call feedkeys(s:REFRESH_KEYS, 'in')
  " At an input() prompt, Vim has already enabled language mappings if 'iminsert' is 1.
  return !s:is_active || getcmdtype() ==# '@' && &iminsert == 1 ? '' : "\<C-^>"
endfunction

" Cancels the composition and updates the mappings after the mode or the buffer has changed.
" Insert mode and searches follow 'iminsert'. Other prompts start in English, because they may be
" asking for a password.
function! ime#sync_with_mode() abort
  if s:scope ==# s:get_scope()
    return
  endif
  let s:scope = s:get_scope()
  if s:is_popup_needed()
    let original_text = ime#server#end_composition('cancel', {}).commit
    if original_text !=# '' && !empty(s:composition_position)
      call ime#buffer#insert_text(s:composition_position, original_text)
    endif
    let s:view = s:EMPTY_VIEW
  endif
  call ime#buffer#invalidate_context()
  call ime#keys#unmap_all()
  let is_searching = s:get_mode() ==# 'c' && getcmdtype() =~# '[/?]' && &imsearch != 0
  let s:is_active = &iminsert == 1 && &keymap ==# '' && (s:get_mode() ==# 'i' || is_searching)
  if s:is_active && !s:activate()
    " Turn it off, so that each later insertion does not wait for the server to fail again.
    let [s:is_active, &iminsert] = [0, 0]
  endif
  call s:update_mappings_and_popup()
endfunction

" Sends the key that the server calls a:name. Returns the keys that its mapping expands to.
" An expression mapping cannot change text or windows, so drawing is queued as ime#refresh().
function! ime#press_key(name) abort
  if s:scope !=# s:get_scope()
    return ime#keys#get_key_sequence(a:name)
  endif
  let view = ime#server#press_key(s:build_press_params(a:name, 0))
  let commit_keys = s:apply_view(view)
  if get(view, 'handled') && reg_recording() ==# ''
    call feedkeys(s:REFRESH_KEYS, 'in')
    return commit_keys
  endif
  let key = ime#keys#get_key_sequence(a:name)
  let unhandled_key = get(view, 'handled') ? '' : key
  if s:get_mode() ==# 'c' && unhandled_key ==# "\<Esc>"
    let unhandled_key = "\<C-C>"  " an Escape from a mapping would execute the command line
  endif
  call ime#macro#record_key(key, commit_keys . unhandled_key)
  if has('nvim') && reg_recording() !=# ''
    " Neovim records the expansion in the macro only if feedkeys() is not called with it.
    call ime#keys#map_composing(ime#server#get_bound_keys().composing)
    call timer_start(0, {-> ime#refresh()})
    return commit_keys . unhandled_key
  endif
  call feedkeys(unhandled_key, 'im')  " with remapping, so that the user's own mappings apply
  call feedkeys(s:REFRESH_KEYS, 'in')
  return commit_keys
endfunction

" Deletes the letters before the cursor and starts a composition with them, even in code.
function! ime#recompose_letters() abort
  let [line, end] = [getline('.'), col('.') - 1]
  let letters = matchstr(strpart(line, 0, end)[-min([end, s:MAX_KEYS]) :], '\a[A-Za-z'']*$')
  if letters ==# '' || ime#composing() || &keymap !=# '' || !s:activate()
    return
  endif
  call setline('.', strpart(line, 0, end - len(letters)) . strpart(line, end))
  call cursor(0, end - len(letters) + 1)
  let commit_keys = ''
  for key in split(letters, '\zs')
    let view = ime#server#press_key(s:build_press_params(key, 1))
    let commit_keys .= s:apply_view(view) . (get(view, 'handled') ? '' : key)
  endfor
  call feedkeys(commit_keys . (s:is_active ? '' : "\<C-^>") . s:REFRESH_KEYS, 'in')
  let [s:is_active, s:scope] = [1, s:get_scope()]
endfunction

" Replaces the last Visual selection, a few hanzi on one line, by a composition in Insert mode.
function! ime#reconvert_selection() abort
  if line("'<") != line("'>") || &keymap !=# '' || !ime#server#start()
    return
  endif
  let [line, start, end] = ime#convert#get_selected_span(line("'<"))
  call cursor(line, start + 1)
  call feedkeys(printf("i\<Cmd>call ime#start_reconversion(%d, %d)\<CR>", start, end), 'in')
endfunction

" In Insert mode, reconverts the bytes from a:start to a:end, counted from 0, of the current line.
function! ime#start_reconversion(start, end) abort
  let text = strpart(getline('.'), a:start, a:end - a:start)
  call cursor(0, a:start + 1)
  call ime#sync_with_mode()
  let params = extend(ime#buffer#get_press_params(), ime#popup#get_size())
  let view = s:activate() ? ime#server#reconvert_text(extend(params, {'text': text})) : {}
  if !get(view, 'handled')
    if !empty(view)
      call ime#show_notice(view.notice)
    endif
    call feedkeys("\<Esc>gv", 'in')
    return
  endif
  call cursor(0, a:end + 1)
  call ime#buffer#delete_before_cursor(strchars(text))
  call feedkeys(s:apply_view(view) . (s:is_active ? '' : "\<C-^>") . s:REFRESH_KEYS, 'in')
  let [s:is_active, s:scope] = [1, s:get_scope()]
endfunction

" Brings the mappings and the screen up to date with the last view.
function! ime#refresh() abort
  call s:update_mappings_and_popup()
  if s:get_mode() ==# 'c'
    redraw
  endif
endfunction

" Shows a:message from the next refresh on, for a time that grows with its length.
function! ime#show_notice(message) abort
  let s:notice = 'ime: ' . strtrans(a:message)
  call timer_stop(get(s:, 'notice_timer', 0))
  let s:notice_timer = timer_start(1500 + 40 * len(a:message), function('s:clear_notice'))
  if s:get_mode() !~# '[ic]'
    echohl WarningMsg
    echomsg s:notice
    echohl None
  endif
endfunction

function! s:update_mappings_and_popup() abort
  if !s:is_active
    call ime#keys#unmap_all()
  elseif s:is_popup_needed()
    call ime#keys#map_composing(ime#server#get_bound_keys().composing)
  else
    call ime#keys#unmap_composing()
  endif
  let s:composition_position = s:get_mode() ==# 'i' ? [bufnr(), line('.'), col('.')] : []
  call ime#popup#show_rows(ime#popup#get_view_rows(s:view) + s:get_notice_rows())
  let state = [s:is_active, ime#composing()]
  if state !=# get(s:, 'reported_state', [0, 0])
    let s:reported_state = state
    let &readonly = &readonly  " the documented way to have the status line redrawn
    if exists('#User#ImeChanged')
      doautocmd <nomodeline> User ImeChanged
    endif
  endif
endfunction

" Returns the notice as pop-up rows, in the modes where 'showmode' or the command line would
" overwrite an echoed message.
function! s:get_notice_rows() abort
  return s:notice ==# '' || s:get_mode() !~# '[ic]' ? []
        \ : map(split(s:notice, printf('.\{%d}\zs', &columns * 3 / 4)), '[["notice", v:val]]')
endfunction

function! s:clear_notice(timer) abort
  let s:notice = ''
  call ime#refresh()
endfunction

" Starts the server if necessary and maps the keys. Returns 0 if the server does not start.
function! s:activate() abort
  if !ime#server#start()
    return 0
  endif
  call ime#keys#map_idle(ime#server#get_bound_keys().idle)
  augroup ime_typing
    autocmd!
    " While this event has a handler, Vim inserts each character before it maps the next key.
    autocmd InsertCharPre * :
    autocmd ModeChanged,BufEnter * call ime#sync_with_mode()
    " Ctrl-C leaves a mode without triggering ModeChanged.
    execute 'autocmd' exists('##SafeState') ? 'SafeState' : 'CursorMoved'
          \ '* call ime#sync_with_mode()'
    autocmd BufLeave * call ime#keys#unmap_all() | let s:scope = []
    autocmd CursorMovedI,VimResized *
          \ if s:is_popup_needed() | call s:update_mappings_and_popup() | endif
  augroup END
  return 1
endfunction

" Returns the parameters of the `press` method. With a:ignore_syntax, code counts as text.
function! s:build_press_params(name, ignore_syntax) abort
  let params = extend({'key': a:name}, ime#popup#get_size())
  if ime#composing()
    return params
  endif
  if s:get_mode() ==# 'c'
    let params.context = strpart(getcmdline(), 0, getcmdpos() - 1)
    call extend(params, extend({'syntax': 'text'}, ime#buffer#get_privacy_params()))
  else
    call extend(params, ime#buffer#get_press_params())
    let params.place = ime#buffer#get_syntax_region()
    let params.force = a:ignore_syntax || s:forced_position == s:get_position() ? v:true : v:false
  endif
  return params
endfunction

" Makes a:view current, and returns the keys that insert its commit. An empty a:view means that
" the server is unavailable: the keys then insert the uncommitted letters and turn the input off.
function! s:apply_view(view) abort
  if empty(a:view)
    let [s:view, s:is_active] = [s:EMPTY_VIEW, 0]
    let toggle_key = s:get_mode() ==# 'i' && &iminsert == 1 ? "\<C-^>" : ''
    return ime#server#take_uncommitted_letters() . toggle_key
  endif
  let s:view = a:view
  if a:view.notice !=# ''
    call ime#show_notice(a:view.notice)
  endif
  if a:view.commit ==# ''
    return s:get_deletion_keys(a:view.delete_before)
  endif
  " A user's phrase may contain control characters. Ctrl-V inserts them instead of executing them.
  let controls = s:get_mode() ==# 'c' ? '[\x01-\x1f\x7f\n]' : '[\x01-\x09\x0b-\x1f\x7f]'
  return s:get_deletion_keys(a:view.delete_before)
        \ . substitute(a:view.commit, controls, '\="\<C-V>" . submatch(0)', 'g')
endfunction

function! s:get_deletion_keys(character_count) abort
  if a:character_count == 0 || s:get_mode() ==# 'c'
    return repeat("\<BS>", a:character_count)
  endif
  return printf("\<Cmd>call ime#buffer#delete_before_cursor(%d)\<CR>", a:character_count)
endfunction

" Returns whether there is a composition or a list of predictions to show.
function! s:is_popup_needed() abort
  return ime#composing() || !empty(s:view.candidates)
endfunction

" Returns a value that changes with every edit and cursor movement.
function! s:get_position() abort
  return [bufnr(), b:changedtick, line('.'), col('.')]
endfunction

" Like mode(), but Replace mode counts as Insert mode.
function! s:get_mode() abort
  return mode() ==# 'R' ? 'i' : mode()
endfunction

" Returns a value that identifies where keys go: the buffer, the mode and the command-line type.
function! s:get_scope() abort
  return [bufnr(), s:get_mode(), getcmdtype()]
endfunction

let &cpoptions = s:saved_cpoptions
