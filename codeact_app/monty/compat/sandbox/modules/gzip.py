from codeact_app.monty.compat.sandbox.bridge import hosted

compress = hosted("gzip.compress")
decompress = hosted("gzip.decompress")
