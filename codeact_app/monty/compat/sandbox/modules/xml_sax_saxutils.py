from codeact_app.monty.compat.sandbox.bridge import hosted

escape = hosted("xml.sax.saxutils.escape")
quoteattr = hosted("xml.sax.saxutils.quoteattr")
unescape = hosted("xml.sax.saxutils.unescape")
