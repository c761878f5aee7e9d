from codeact_app.monty.compat.sandbox.bridge import hosted

calcsize = hosted("struct.calcsize")
pack = hosted("struct.pack")
unpack = hosted("struct.unpack")
unpack_from = hosted("struct.unpack_from")
