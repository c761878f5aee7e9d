from codeact_app.monty.compat.sandbox.bridge import hosted

literal_eval = hosted("ast.literal_eval")
