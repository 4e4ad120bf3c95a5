" Pinyin input method. The autoload files are not read until it is first turned on.

if exists('g:loaded_ime') || !exists('##ModeChanged')
  finish
endif
let g:loaded_ime = 1
let s:saved_cpoptions = &cpoptions
set cpoptions&vim

" Vim falls back to latin1 in the C locale. An 'encoding' that the user has set is left alone.
if &encoding ==# 'latin1' && len(split(execute('verbose set encoding?'), "\n")) == 1
  set encoding=utf-8
endif

noremap! <expr> <Plug>(ime-toggle) ime#toggle()
inoremap <Plug>(ime-convert) <Cmd>call ime#recompose_letters()<CR>
nnoremap <Plug>(ime-convert) <Cmd>call ime#convert#convert_word()<CR>
xnoremap <silent> <Plug>(ime-convert) :<C-U>call ime#convert#convert_selection()<CR>
xnoremap <silent> <Plug>(ime-reconvert) :<C-U>call ime#reconvert_selection()<CR>
command! -bar -range ImeConvert call ime#convert#run_command(<range>, <line1>, <line2>)

" The default key does not replace a mapping that the user has made.
for s:mode in ['i', 'c']
  for s:key in get(g:, 'ime_toggle_keys', maparg('<C-^>', s:mode) ==# '' ? ['<C-^>'] : [])
    execute s:mode . 'map' s:key '<Plug>(ime-toggle)'
  endfor
endfor

if get(g:, 'ime_map_replace', 1) && maparg('r', 'n') ==# ''
  nnoremap <expr> r &iminsert == 1 ? ime#replace#get_keys() : 'r'
endif
if maparg('<F6>', 'x') ==# '' && !hasmapto('<Plug>(ime-reconvert)', 'x')
  xmap <F6> <Plug>(ime-reconvert)
endif

augroup ime
  autocmd!
  autocmd ModeChanged,BufEnter * if &iminsert == 1 | call ime#sync_with_mode() | endif
augroup END

let &cpoptions = s:saved_cpoptions
