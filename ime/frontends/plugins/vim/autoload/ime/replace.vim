" Normal mode's r, while the input method is on: it composes until there is a commit.
" The replacement itself is made by Vim's own r, so counts, undo and the . command work as usual.

let s:saved_cpoptions = &cpoptions
set cpoptions&vim

" Returns the keys that the mapping of r expands to.
function! ime#replace#get_keys() abort
  if &keymap !=# '' || col('$') == 1 || ime#buffer#get_syntax_region() ==# 'code'
    return 'r'
  endif
  return "\<Cmd>call ime#replace#replace_character(v:count1)\<CR>"
endfunction

function! ime#replace#replace_character(count) abort
  let keys = ime#server#start() ? s:read_replacement() : ''
  call feedkeys(a:count . 'r' . keys, 'in')
endfunction

" Returns the argument for r: the first committed character, an unhandled key or Escape.
function! s:read_replacement() abort
  let params = extend(ime#buffer#get_press_params(), {'place': ime#buffer#get_syntax_region()})
  let typed_keys = ''
  try
    while 1
      let key = getcharstr()
      if s:is_end_of_normal_command(key)
        return typed_keys ==# '' ? key : typed_keys
      endif
      let name = s:get_key_name(key, typed_keys !=# '')
      if name ==# ''
        return typed_keys[0] . key  " the letter as typed, and then the key's own effect
      endif
      let typed_keys .= key
      let view = ime#server#press_key(extend({'key': name}, extend(params, ime#popup#get_size())))
      let params = {}
      if empty(view)
        return typed_keys
      elseif view.commit !=# ''
        return strcharpart(view.commit, 0, 1)
      elseif view.preedit ==# ''
        return view.handled ? "\<Esc>" : key
      endif
      call ime#popup#show_rows(ime#popup#get_view_rows(view))
      redraw
    endwhile
  finally
    call ime#popup#show_rows([])
    call ime#server#end_composition('cancel', {})
  endtry
endfunction

" Once the keys of :normal are used up, Vim supplies Escape without end. They were not pinyin then.
function! s:is_end_of_normal_command(key) abort
  for _ in range(4)
    if a:key !=# "\<Esc>" || getcharstr(1) !=# "\<Esc>"
      return 0
    endif
    call getcharstr(0)
  endfor
  return 1
endfunction

" Returns the server's name for a:key, or '' if the server has no use for the key.
function! s:get_key_name(key, is_composing) abort
  if a:key =~# '^[ -~]$'
    return a:key
  endif
  let names = a:is_composing ? copy(ime#server#get_bound_keys().composing) : []
  return get(filter(names, 'ime#keys#get_key_sequence(v:val) ==# a:key'), 0, '')
endfunction

let &cpoptions = s:saved_cpoptions
