" The server process in Vim. lua/ime/job.lua has the same three functions for Neovim.

function! ime#job#start(command) abort
  let s:job = job_start(a:command, {'mode': 'nl', 'drop': 'never'})
endfunction

" Returns the response line, or '' after a timeout, a closed channel or Ctrl-C.
function! ime#job#send_request(request, timeout_ms) abort
  try
    call ch_sendraw(s:job, json_encode(a:request) . "\n")
    return ch_read(s:job, {'timeout': a:timeout_ms})
  catch /:E\%(630\|631\|906\):\|^Vim:Interrupt$/
    return ''
  endtry
endfunction

" Kills the process. Returns the last line that it wrote to standard error, or ''.
function! ime#job#stop() abort
  let error_line = ''
  while ch_status(s:job, {'part': 'err'}) =~# 'open\|buffered'
    let line = ch_read(s:job, {'part': 'err', 'timeout': 50})
    if line ==# '' && ch_status(s:job, {'part': 'err'}) !=# 'buffered'
      break
    endif
    let error_line = line ==# '' ? error_line : line
  endwhile
  call job_stop(s:job, 'kill')
  return error_line
endfunction
