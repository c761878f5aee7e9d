from codeact_app.monty.compat.sandbox.bridge import hosted

formataddr = hosted("email.utils.formataddr")
getaddresses = hosted("email.utils.getaddresses")
parseaddr = hosted("email.utils.parseaddr")
parsedate_to_datetime = hosted("email.utils.parsedate_to_datetime")
