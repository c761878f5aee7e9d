"""The functions of Python's own library that a script calls on the host, as they are."""

# Up to this size, in bytes as `size_of` counts them, a call is quicker than the trip to a helper process.
LINEAR, STEEP, NEVER = 2000, 500, -1

# Each is a member of its module in the sandbox too, unless `sandbox/modules` defines that member itself.
PYTHONS = {
    "calendar": {"month": NEVER, "monthcalendar": LINEAR, "timegm": LINEAR},
    "difflib": dict.fromkeys(("context_diff", "get_close_matches", "ndiff", "unified_diff"), STEEP),
    "email.utils": dict.fromkeys(("formataddr", "getaddresses", "parseaddr", "parsedate_to_datetime"), STEEP),
    "struct": {"pack": NEVER, **dict.fromkeys(("calcsize", "unpack", "unpack_from"), LINEAR)},
    "ast": {"literal_eval": NEVER},
    "gzip": dict.fromkeys(("compress", "decompress"), NEVER),
    "zlib": {"crc32": LINEAR, **dict.fromkeys(("compress", "decompress"), NEVER)},
    "mimetypes": dict.fromkeys(("guess_extension", "guess_type"), LINEAR),
    "shlex": dict.fromkeys(("join", "quote", "split"), LINEAR),
    "xml.sax.saxutils": dict.fromkeys(("escape", "quoteattr", "unescape"), NEVER),
    "html": {"unescape": LINEAR},
    "statistics": dict.fromkeys(
        """correlation covariance geometric_mean harmonic_mean linear_regression mean pstdev stdev
        variance""".split(),
        NEVER,
    ),
    "textwrap": {"dedent": LINEAR, "indent": LINEAR, **dict.fromkeys(("fill", "shorten", "wrap"), NEVER)},
    "urllib.parse": dict.fromkeys(
        """parse_qs parse_qsl quote quote_plus unquote unquote_plus urlencode urljoin urlparse urlsplit
        urlunparse urlunsplit""".split(),
        LINEAR,
    ),
}
