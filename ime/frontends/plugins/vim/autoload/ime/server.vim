" The client of `ime serve`, with one session. The server is started on first use, and restarted
" if it exits or times out. A failed call shows a notice and returns an empty dictionary.

let s:saved_cpoptions = &cpoptions
set cpoptions&vim

let s:open_result = {}    " the result of the `open` method; empty while no server runs
let s:press_history = []  " the `press` parameters of this composition, to replay after a restart
let s:reconverted_text = ''  " what this composition has replaced in the buffer
let s:last_request_id = 0

" Starts the server unless it is running. Returns whether it is running now.
function! ime#server#start() abort
  if empty(s:open_result)
    if &encoding !=# 'utf-8'
      call ime#show_notice('encoding=' . &encoding . ' is not supported: set encoding=utf-8')
      return 0
    endif
    let command = get(g:, 'ime_command', ['ime', 'serve'])
    if !executable(command[0])
      call ime#show_notice('cannot run ' . command[0] . ': set it up again with `ime editor`')
      return 0
    endif
    call s:call_transport('start', command)
    call ime#buffer#invalidate_context()
    let params = {'mode': 'chinese', 'can_delete_text': v:true}
    let s:open_result = get(s:send_request('open', params), 'result', {})
    if get(s:open_result, 'notice', '') !=# ''
      call ime#show_notice(s:open_result.notice)
    endif
  endif
  return !empty(s:open_result)
endfunction

" Returns the names of the keys to map between compositions (idle) and during one (composing).
function! ime#server#get_bound_keys() abort
  return get(s:open_result, 'keys', {'idle': [], 'composing': []})
endfunction

" Calls `press`, and returns the view.
function! ime#server#press_key(params) abort
  let view = s:call_with_restart('press', a:params, 1)
  if !empty(view)
    let earlier_keys = view.commit ==# '' ? s:press_history : []
    let s:press_history = view.preedit ==# '' ? [] : add(earlier_keys, a:params)
    if view.delete_before
      let context = a:params.context
      let s:reconverted_text = strcharpart(context, strchars(context) - view.delete_before)
    elseif view.commit !=# ''
      let s:reconverted_text = ''
    endif
  endif
  return view
endfunction

" Calls `reconvert`, and returns the view.
function! ime#server#reconvert_text(params) abort
  let view = s:call_with_restart('reconvert', a:params, 1)
  if get(view, 'handled')
    let [s:press_history, s:reconverted_text] = [[a:params], a:params.text]
  endif
  return view
endfunction

" Calls a:method, which is 'flush' or 'cancel', and returns the view.
function! ime#server#end_composition(method, params) abort
  let view = s:call_with_restart(a:method, a:params, 1)
  if !empty(view) || a:method ==# 'cancel'
    let view = empty(view) ? {'commit': s:reconverted_text} : view
    let [s:press_history, s:reconverted_text] = [[], '']
  endif
  return view
endfunction

" Returns a:text with its pinyin converted.
function! ime#server#rewrite_text(text, context) abort
  return s:call_with_restart('rewrite', {'text': a:text, 'context': a:context}, 0)
endfunction

" Returns the printable keys of the composition, or the text that it reconverts, and discards it.
" For use when the server is gone.
function! ime#server#take_uncommitted_letters() abort
  let [history, s:press_history] = [s:press_history, []]
  let [text, s:reconverted_text] = [s:reconverted_text, '']
  return text !=# '' ? text : join(filter(map(history, 'v:val.key'), 'len(v:val) == 1'), '')
endfunction

" Returns the method's result. If there is no response, it restarts the server and tries once more.
function! s:call_with_restart(method, params, needs_session) abort
  for attempt in range(2)
    if empty(s:open_result)
      if !ime#server#start()
        break
      endif
      for params in s:press_history
        call s:send_request(has_key(params, 'key') ? 'press' : 'reconvert',
              \ extend(params, {'session': get(s:open_result, 'session')}))
      endfor
    endif
    let session = a:needs_session ? {'session': get(s:open_result, 'session')} : {}
    let response = s:send_request(a:method, extend(session, a:params, 'keep'))
    if !empty(response)
      if attempt
        call ime#show_notice('the server stopped and was restarted')
      endif
      return get(response, 'result', {})
    endif
  endfor
  return {}
endfunction

" Returns the JSON-RPC response. If none arrives, it stops the server and returns {}.
function! s:send_request(method, params) abort
  let s:last_request_id += 1
  let request = {'jsonrpc': '2.0', 'id': s:last_request_id, 'method': a:method, 'params': a:params}
  let line = s:call_transport('send_request', request, get(g:, 'ime_timeout', 10000))
  let response = line[0] ==# '{' ? json_decode(line) : {}
  if get(response, 'id') isnot s:last_request_id
    let error_line = substitute(s:call_transport('stop'), '^ime: ', '', '')
    call ime#show_notice(error_line ==# '' ? 'the server does not respond' : error_line)
    let s:open_result = {}
    return {}
  elseif has_key(response, 'error')
    call ime#show_notice(response.error.message)
  endif
  return response
endfunction

" Calls the function a:name of job.vim in Vim, or of job.lua in Neovim.
function! s:call_transport(name, ...) abort
  if has('nvim')
    return luaeval('require("ime.job")[_A[1]](unpack(_A[2]))', [a:name, a:000])
  endif
  return call('ime#job#' . a:name, a:000)
endfunction

let &cpoptions = s:saved_cpoptions
