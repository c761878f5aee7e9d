from codeact_app.monty.compat.sandbox.bridge import hosted

dedent = hosted("textwrap.dedent")
fill = hosted("textwrap.fill")
indent = hosted("textwrap.indent")
shorten = hosted("textwrap.shorten")
wrap = hosted("textwrap.wrap")
