"""Adds Chinese input to a prompt_toolkit prompt. `attach` also accepts an `Application`."""

from prompt_toolkit import PromptSession

from ime import attach

prompt: PromptSession[str] = PromptSession("你的名字： ")
attach(prompt)
print(f"你好，{prompt.prompt()}！")
