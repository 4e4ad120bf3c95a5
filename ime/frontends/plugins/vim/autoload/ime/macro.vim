" Makes a recorded macro contain the committed text.
"
" Neovim does this itself. Vim records the pinyin and would replay it as letters, so when the
" recording ends, the keys of each composition are replaced in the register by their output.

let s:events = []  " [typed key, the keys that it expanded to], in order

function! ime#macro#record_key(key, output) abort
  if has('nvim') || reg_recording() ==# ''
    return
  endif
  if empty(s:events)
    let s:register = tolower(reg_recording())
    " An upper-case register appends, and its earlier content must not be rewritten.
    let s:start_offset = reg_recording() =~# '\u' ? len(getreg(s:register)) : 0
    augroup ime_macro
      autocmd!
      autocmd SafeState * if reg_recording() ==# '' | call s:rewrite_register() | endif
    augroup END
  endif
  call add(s:events, [a:key, a:output])
endfunction

" Consecutive keys are matched as one string, so that a pinyin letter is not confused with the
" same letter in a Normal mode command.
function! s:rewrite_register() abort
  autocmd! ime_macro
  let [events, s:events] = [s:events, []]
  let rewritten = strpart(getreg(s:register), 0, s:start_offset)
  let remaining = strpart(getreg(s:register), s:start_offset)
  while !empty(events)
    let [keys, output] = remove(events, 0)
    while !empty(events) && stridx(remaining, keys . events[0][0]) >= 0
      let [next_key, next_output] = remove(events, 0)
      let [keys, output] = [keys . next_key, output . next_output]
    endwhile
    let offset = stridx(remaining, keys)
    if offset >= 0
      let rewritten .= strpart(remaining, 0, offset) . output
      let remaining = strpart(remaining, offset + len(keys))
    endif
  endwhile
  call setreg(s:register, rewritten . remaining, 'c')
endfunction
