" What the plug-in reports about the current buffer: its path, the text before the cursor and the
" syntax region at the cursor. Lines and columns count from 1, and columns count bytes.

let s:saved_cpoptions = &cpoptions
set cpoptions&vim

let s:PROSE_FILETYPES = ['', 'text', 'markdown', 'pandoc', 'rmd', 'quarto', 'vimwiki', 'rst',
      \ 'asciidoc', 'org', 'norg', 'typst', 'tex', 'plaintex', 'html', 'xml', 'help', 'mail',
      \ 'gitcommit', 'hgcommit', 'svn', 'jjdescription', 'yaml', 'csv', 'tsv', 'po']
let s:MAX_CONTEXT_BYTES = 3000
let s:MAX_CONTEXT_LINES = 100
let s:MAX_DOCUMENT_BYTES = 150000  " even with JSON's escapes, this fits in one request
let s:MAX_DELIMITER_LINES = 2000
let s:BLOCK_DELIMITER_PATTERN = '\c^\s*\%(```\|\~\~\~\|#+\%(begin\|end\)_\)'
let s:MAX_CURSOR_STEP_BYTES = 500

" [buffer, byte offset] of the last context. The server extends what it knows from nearby contexts.
let s:context_position = [0, 0]

" Returns the parameters that describe the buffer and the cursor to the server.
function! ime#buffer#get_press_params() abort
  let [buffer, offset] = s:context_position
  let s:context_position = [bufnr(), line2byte(line('.')) + col('.')]
  let is_nearby = buffer == bufnr() && abs(s:context_position[1] - offset) < s:MAX_CURSOR_STEP_BYTES
  let context = is_nearby || !s:is_prose() ? ime#buffer#get_context(line('.'), col('.'))
        \ : s:get_document_prefix(line('.'), col('.'))
  let syntax = matchstr(&filetype, '[^.]*')
  return extend({'context': context, 'syntax': syntax}, ime#buffer#get_privacy_params())
endfunction

" Makes the next context start at the top of the buffer, which may have changed anywhere.
function! ime#buffer#invalidate_context() abort
  let s:context_position = [0, 0]
endfunction

function! ime#buffer#get_privacy_params() abort
  return {'path': s:get_path(), 'private': s:is_private() ? v:true : v:false}
endfunction

" Deletes a:count code points before the cursor, on its line, whatever 'backspace' is set to.
function! ime#buffer#delete_before_cursor(count) abort
  let before = strpart(getline('.'), 0, col('.') - 1)
  let kept = strcharpart(before, 0, strchars(before) - a:count)
  call setline('.', kept . strpart(getline('.'), len(before)))
  call cursor(0, len(kept) + 1)
endfunction

" Inserts a:text, which has no line break, at a:position: [buffer, line, column].
function! ime#buffer#insert_text(position, text) abort
  let [buffer, line, column] = a:position
  let old_text = get(getbufline(buffer, line), 0, '')
  call setbufline(buffer, line,
        \ strpart(old_text, 0, column - 1) . a:text . strpart(old_text, column - 1))
endfunction

" Returns the text before the position, within the limits above. It may start inside a character.
function! ime#buffer#get_context(line, column) abort
  let line_at_byte_limit = byte2line(line2byte(a:line) + a:column - 1 - s:MAX_CONTEXT_BYTES)
  let first_line = min([a:line, max([1, a:line - s:MAX_CONTEXT_LINES, line_at_byte_limit])])
  let lines = getline(first_line, a:line - 1)
  call add(lines, s:get_bytes_before(getline(a:line), a:column - 1, s:MAX_CONTEXT_BYTES))
  let lines[0] = s:get_bytes_before(lines[0], len(lines[0]), s:MAX_CONTEXT_BYTES)
  return join(lines, "\n")
endfunction

" Returns 'text', 'comment', 'string' or 'code'. A buffer without highlighting is all 'text'.
function! ime#buffer#get_syntax_region() abort
  if !get(b:, 'ime_auto_english', get(g:, 'ime_auto_english', 1)) || s:is_prose()
    return 'text'
  endif
  let uses_treesitter = has('nvim') && luaeval('require("ime.treesitter").is_active()')
  let [line, column] = [line('.'), col('.')]
  if !uses_treesitter && (!exists('b:current_syntax') || &synmaxcol && column > &synmaxcol)
    return 'text'
  endif
  " The cursor is between two characters, which may be in different regions.
  let line_prefix = s:get_bytes_before(getline(line), column - 1, 1000)
  let next_region = s:get_region_at(line, column, uses_treesitter)
  let previous_region = column > 1 ? s:get_region_at(line, column - 1, uses_treesitter)
        \ : line > 1 ? s:get_region_at(line - 1, col([line - 1, '$']), uses_treesitter) : 'code'
  if next_region !=# 'code' && (column >= col('$') || next_region ==# previous_region)
    return next_region
  elseif column > 1 && column == col('$') && previous_region ==# 'comment'
        \ && line_prefix !~# '\*/$\|-->$'
    return 'comment'  " a comment that extends to the end of the line
  endif
  " Many grammars highlight a string only once it is closed, so look for an unmatched quote.
  let outside_strings = substitute(line_prefix, '\\.\|''[^'']*''\|"\%(\\.\|[^"\\]\)*"', '', 'g')
  return outside_strings =~# '"' && line_prefix !~# '"""$' ? 'string' : 'code'
endfunction

" Returns the absolute path of the file being edited, or ''. The server checks it against its list
" of sensitive paths.
function! s:get_path() abort
  return expand('#' . s:get_edited_buffer() . ':p')
endfunction

" Returns whether the user has marked the buffer as private, or Vim encrypts it.
function! s:is_private() abort
  let buffer = s:get_edited_buffer()
  return getbufvar(buffer, 'ime_private', 0) || exists('+key') && getbufvar(buffer, '&key') !=# ''
endfunction

function! s:is_prose() abort
  let prose_filetypes = get(g:, 'ime_prose_filetypes', s:PROSE_FILETYPES)
  return index(prose_filetypes, matchstr(&filetype, '[^.]*')) >= 0
endfunction

" Returns the text from the start of the buffer to the position, so that the server sees any open
" code block. Of the lines beyond MAX_DOCUMENT_BYTES, only the block delimiters are included.
function! s:get_document_prefix(line, column) abort
  let first_offset = line2byte(a:line) + a:column - s:MAX_DOCUMENT_BYTES
  let first_line = first_offset > 0 ? min([a:line, byte2line(first_offset) + 1]) : 1
  let [earlier_lines, lines] = [getline(1, first_line - 1), []]
  let index = match(earlier_lines, s:BLOCK_DELIMITER_PATTERN)
  while index >= 0
    call add(lines, strcharpart(earlier_lines[index], 0, 40))
    let index = match(earlier_lines, s:BLOCK_DELIMITER_PATTERN, index + 1)
  endwhile
  " Delimiters are dropped in pairs, so that an opening one is not taken for a closing one.
  let lines = lines[max([0, len(lines) - s:MAX_DELIMITER_LINES]) / 2 * 2 :]
  let lines += getline(first_line, a:line - 1)
  call add(lines, s:get_bytes_before(getline(a:line), a:column - 1, s:MAX_CONTEXT_BYTES))
  return join(lines, "\n")
endfunction

" Text typed in the command-line window, such as a search, concerns the previous window's buffer.
function! s:get_edited_buffer() abort
  return getcmdwintype() ==# '' ? bufnr() : winbufnr(winnr('#'))
endfunction

" Returns 'comment', 'string' or 'code' for one character, from the names of its highlight groups.
function! s:get_region_at(line, column, uses_treesitter) abort
  if a:uses_treesitter
    let names = luaeval('require("ime.treesitter").get_capture_names(_A[1], _A[2])',
          \ [a:line, a:column])
  else
    let names = map(synstack(a:line, a:column),
          \ 'synIDattr(v:val, "name") . " " . synIDattr(synIDtrans(v:val), "name")')
  endif
  return match(names, '\ccomment') >= 0 ? 'comment'
        \ : match(names, '\cstring\|quote\|heredoc') >= 0 ? 'string' : 'code'
endfunction

" Returns up to a:max_count bytes of a:text that end at the byte offset a:end.
function! s:get_bytes_before(text, end, max_count) abort
  return strpart(a:text, a:end - a:max_count, a:max_count)
endfunction

let &cpoptions = s:saved_cpoptions
