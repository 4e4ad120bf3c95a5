" Replaces pinyin that is already in the buffer by its best conversion.
"
" A span is [line number, start byte, end byte]. Bytes count from 0, and the end is exclusive.

let s:PINYIN_PATTERN = '\a\+\%(''\a\+\)*'

" Implements :ImeConvert.
function! ime#convert#run_command(has_range, first_line, last_line) abort
  if a:has_range
    call s:convert_spans(map(range(a:first_line, a:last_line), '[v:val, 0, len(getline(v:val))]'))
  else
    call ime#convert#convert_word()
  endif
endfunction

" Converts the letters under the cursor, or else the nearest ones before it on the line.
function! ime#convert#convert_word() abort
  let line = getline('.')
  let spans = []
  let [start, end] = matchstrpos(line, s:PINYIN_PATTERN)[1:]
  while start >= 0 && start < col('.')
    let spans = [[line('.'), start, end]]
    let [start, end] = matchstrpos(line, s:PINYIN_PATTERN, end)[1:]
  endwhile
  call s:convert_spans(spans)
endfunction

" Converts the last Visual selection: characterwise, linewise or blockwise.
function! ime#convert#convert_selection() abort
  let spans = map(range(line("'<"), line("'>")), 'ime#convert#get_selected_span(v:val)')
  call s:convert_spans(filter(spans, 'v:val[1] >= 0'))
endfunction

" The start byte of the result is -1 if nothing on the line is selected.
function! ime#convert#get_selected_span(line_number) abort
  call cursor(a:line_number, 1)
  let start = searchpos('\%V.', 'cn', a:line_number)[1] - 1
  let last_start = searchpos('.*\zs\%V.', 'cn', a:line_number)[1] - 1
  let last_character = matchstr(getline(a:line_number), '.', last_start)
  return [a:line_number, start, last_start + len(last_character)]
endfunction

function! s:convert_spans(spans) abort
  for [line_number, start, end] in a:spans
    let line = getline(line_number)
    let context = ime#buffer#get_context(line_number, start + 1)
    let converted = ime#server#rewrite_text(strpart(line, start, end - start), context)
    if type(converted) != v:t_string
      break
    endif
    let new_line = strpart(line, 0, start) . converted . strpart(line, end)
    if new_line !=# line
      call setline(line_number, new_line)
    endif
  endfor
  call ime#refresh()
endfunction
