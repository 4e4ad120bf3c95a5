" The pop-up window at the cursor. A row is a list of [role, text] pairs, laid out by the server.
" At most one role in a row has a highlight group.

let s:saved_cpoptions = &cpoptions
set cpoptions&vim

let s:GROUPS_BY_ROLE = {'highlighted': 'ImeHighlighted', 'cursor': 'ImeCursor',
      \ 'notice': 'WarningMsg'}
let s:WIDTH_STEP = 8  " cells
let s:EMPTY_AREA = [0, 0, 0, 0]
" From this patch on, setline() does not redraw a pop-up. From 9.2.0112 on, popup_settext() redraws
" only the pop-up.
let s:NEEDS_SETTEXT = has('patch-9.2.0080')
highlight default link ImePopup Pmenu
highlight default link ImeHighlighted PmenuSel
highlight default link ImeCursor PmenuSel

let s:window_id = 0  " the window id, or 0 while it is closed
let s:area = s:EMPTY_AREA  " the window's [top row, left column, width, height], counted from 1

" Returns the cells and the rows that the candidates may use, as parameters for the server.
function! ime#popup#get_size() abort
  return {'width': &columns, 'height': max([(&lines - &cmdheight) / 2 - 1, 1])}
endfunction

function! ime#popup#get_view_rows(view) abort
  let candidate_rows = get(a:view, 'candidate_rows', [get(a:view, 'candidate_row', [])])
  return filter([get(a:view, 'preedit_row', [])] + candidate_rows, 'len(v:val)')
endfunction

" Shows a:rows, or closes the window if the list is empty.
"
" Resizing or moving the window, matchaddpos(), and popup_settext() in an older Vim each make the
" editor redraw the whole current window, with its syntax. So the window only grows, by WIDTH_STEP
" at a time, and most keys change only the lines and the text properties of its buffer.
function! ime#popup#show_rows(rows) abort
  if empty(a:rows)
    return s:close_window()
  endif
  let [lines, highlights] = [[], []]
  for row in a:rows
    let texts = map(copy(row), 'v:val[1]')
    call add(lines, join(texts, ''))
    let index = index(map(copy(row), 'has_key(s:GROUPS_BY_ROLE, v:val[0])'), 1)
    if index >= 0
      let offset = index ? len(join(texts[: index - 1], '')) : 0
      call add(highlights, [s:GROUPS_BY_ROLE[row[index][0]], len(lines), offset, len(texts[index])])
    endif
  endfor
  let width = max(map(copy(lines), 'strwidth(v:val)'))
  let width = width > s:area[2] ? (width / s:WIDTH_STEP + 1) * s:WIDTH_STEP : s:area[2]
  let area = s:get_window_area(len(lines), min([&columns, width]))
  call s:Draw(lines, highlights, area)
  let s:area = area
endfunction

function! s:close_window() abort
  if s:window_id
    silent! call call(has('nvim') ? 'nvim_win_close' : 'popup_close', [s:window_id, v:true])
    let [s:window_id, s:area] = [0, s:EMPTY_AREA]
  endif
endfunction

" Returns the area of a window of this size: below the cursor if it fits there, otherwise above.
function! s:get_window_area(height, width) abort
  let last_row = &lines - max([&cmdheight, 1])
  if mode() ==# 'c'
    let row = last_row + 1 - (strwidth(getcmdline()) + 1) / &columns
    let column = (strwidth(strpart(getcmdline(), 0, getcmdpos() - 1)) + 1) % &columns + 1
  else
    let origin = win_screenpos(0)
    let [row, column] = [origin[0] + winline() - 1, origin[1] + wincol() - 1]
  endif
  let top = row + a:height <= last_row ? row + 1 : row - a:height
  return [max([1, top]), max([1, min([column - 1, &columns - a:width + 1])]), a:width, a:height]
endfunction

" A highlight is [group, line from 1, byte offset from 0, byte count].
function! s:draw_in_vim(lines, highlights, area) abort
  let buffer = s:window_id ? winbufnr(s:window_id) : -1
  if buffer < 0 || a:area != s:area
    let buffer = s:place_vim_window(a:lines, a:area)
  endif
  if s:NEEDS_SETTEXT
    call popup_settext(s:window_id, a:lines + [''])
  else
    " A change to the cursor's line would trigger CursorMovedI, so the cursor goes to a hidden line.
    call win_execute(s:window_id, 'call cursor(line("$"), 1) | call setline(1, a:lines)')
  endif
  for [group, line, offset, length] in a:highlights
    call prop_add(line, offset + 1, {'type': group, 'length': length, 'bufnr': buffer})
  endfor
endfunction

" Creates or moves the window, and returns its buffer.
function! s:place_vim_window(lines, area) abort
  if empty(popup_getpos(s:window_id))
    let s:window_id = popup_create('',
          \ {'highlight': 'ImePopup', 'wrap': 0, 'zindex': 300, 'firstline': 1, 'scrollbar': 0})
    for group in values(s:GROUPS_BY_ROLE)
      call prop_type_add(group, {'highlight': group, 'bufnr': winbufnr(s:window_id)})
    endfor
  endif
  call popup_settext(s:window_id, a:lines + [''])
  let [top, left, width, height] = a:area
  call popup_move(s:window_id, {'line': top, 'col': left, 'minwidth': width, 'maxheight': height})
  return winbufnr(s:window_id)
endfunction

function! s:draw_in_neovim(lines, highlights, area) abort
  if a:area != s:area || !nvim_win_is_valid(s:window_id)
    call s:place_neovim_window(a:area)
  endif
  call nvim_buf_clear_namespace(s:buffer, s:namespace, 0, -1)
  call nvim_buf_set_lines(s:buffer, 0, -1, v:false, a:lines)
  for [group, line, offset, length] in a:highlights
    call nvim_buf_set_extmark(s:buffer, s:namespace, line - 1, offset,
          \ {'end_col': offset + length, 'hl_group': group})
  endfor
endfunction

" Creates or moves the window.
function! s:place_neovim_window(area) abort
  if !bufloaded(get(s:, 'buffer', -1))
    let s:namespace = nvim_create_namespace('ime')
    noautocmd let s:buffer = nvim_create_buf(v:false, v:true)
    noautocmd call setbufvar(s:buffer, '&undolevels', -1)
  endif
  let [top, left, width, height] = a:area
  let config = {'relative': 'editor', 'row': top - 1, 'col': left - 1, 'width': width,
        \ 'height': height}
  if s:window_id && nvim_win_is_valid(s:window_id)
    call nvim_win_set_config(s:window_id, config)
  else
    let s:window_id = nvim_open_win(s:buffer, v:false, extend(config, {'style': 'minimal',
          \ 'border': 'none', 'focusable': v:false, 'noautocmd': v:true, 'zindex': 300}))
    noautocmd call setwinvar(s:window_id, '&winhighlight', 'NormalFloat:ImePopup,Search:None')
    noautocmd call setwinvar(s:window_id, '&wrap', 0)
  endif
endfunction

let s:Draw = function(has('nvim') ? 's:draw_in_neovim' : 's:draw_in_vim')

let &cpoptions = s:saved_cpoptions
