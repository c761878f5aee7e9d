from codeact_app.monty.compat.sandbox.bridge import hosted

join = hosted("shlex.join")
quote = hosted("shlex.quote")
split = hosted("shlex.split")
