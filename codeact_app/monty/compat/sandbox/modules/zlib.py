from codeact_app.monty.compat.sandbox.bridge import hosted

compress = hosted("zlib.compress")
crc32 = hosted("zlib.crc32")
decompress = hosted("zlib.decompress")
