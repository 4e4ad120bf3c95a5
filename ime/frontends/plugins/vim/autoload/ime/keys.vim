" Creates and removes the language mappings. A name is the server's name for a key, such as 'a',
" 'enter' or 'c-left'.
"
" Keys such as Enter and Tab are mapped only during a composition. Their mappings are recreated
" each time, which gives them precedence over other plug-ins' mappings without replacing those.

let s:saved_cpoptions = &cpoptions
set cpoptions&vim

let s:VIM_NAMES = {'enter': 'CR', 'backspace': 'BS', 'escape': 'Esc', 'delete': 'Del',
      \ ' ': 'Space', '<': 'lt', '|': 'Bar', '\': 'Bslash'}
let s:PRINTABLE_KEYS = map(range(32, 126), 'nr2char(v:val)')

let s:idle_names = []       " mapped whenever the input method is on
let s:composing_names = []  " mapped in addition during a composition
let s:command_cache = {}    " lists of commands, by their operation and names

" Returns the bytes that Vim reads when the key is pressed.
function! ime#keys#get_key_sequence(name) abort
  return len(a:name) == 1 ? a:name : eval('"\' . s:get_key_notation(a:name) . '"')
endfunction

" Maps the printable keys and a:names, unless they are mapped already.
function! ime#keys#map_idle(names) abort
  if empty(s:idle_names)
    let s:idle_names = s:PRINTABLE_KEYS + a:names
    call s:run_commands('map', s:idle_names)
  endif
endfunction

function! ime#keys#map_composing(names) abort
  if empty(s:composing_names)
    let s:composing_names = filter(copy(a:names), 'index(s:idle_names, v:val) < 0')
    call s:run_commands('map', s:composing_names)
  endif
endfunction

function! ime#keys#unmap_composing() abort
  call s:run_commands('unmap', s:composing_names)
  let s:composing_names = []
endfunction

function! ime#keys#unmap_all() abort
  call ime#keys#unmap_composing()
  call s:run_commands('unmap', s:idle_names)
  let s:idle_names = []
endfunction

" a:operation is 'map' or 'unmap'.
function! s:run_commands(operation, names) abort
  let cache_key = a:operation . string(a:names)
  if !has_key(s:command_cache, cache_key)
    let s:command_cache[cache_key] = map(copy(a:names), 's:format_command(a:operation, v:val)')
  endif
  for command in s:command_cache[cache_key]
    execute command
  endfor
endfunction

function! s:format_command(operation, name) abort
  let notation = s:get_key_notation(a:name)
  if a:operation ==# 'unmap'
    return 'silent! lunmap <buffer> ' . notation
  endif
  let argument = len(a:name) == 1 ? printf('nr2char(%d)', char2nr(a:name)) : string(a:name)
  return printf('lnoremap <buffer> <nowait> <expr> %s ime#press_key(%s)', notation, argument)
endfunction

" Returns the key as :map writes it, such as 'a', '<CR>' or '<c-left>'.
function! s:get_key_notation(name) abort
  let [modifiers, key] = matchlist(a:name, '^\(\%([cs]-\)*\)\(.\+\)')[1:2]
  let notation = modifiers . get(s:VIM_NAMES, key, key)
  return len(notation) == 1 ? notation : '<' . notation . '>'
endfunction

let &cpoptions = s:saved_cpoptions
