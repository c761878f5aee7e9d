from codeact_app.monty.compat.sandbox.bridge import hosted

guess_extension = hosted("mimetypes.guess_extension")
guess_type = hosted("mimetypes.guess_type")
