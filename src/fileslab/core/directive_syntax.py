"""The key of each directive, with a regular expression for its value and an example."""

NAME_PATTERN = r"\w[\w-]*"

EXERCISE_ID_PATTERN = r"[A-Za-z0-9]+(?:[._-][A-Za-z0-9]+)*"

DIRECTIVE_SYNTAX = {
    "name": (NAME_PATTERN, "jobs-per-os"),
    "error": (r"(\w[\w ]* Error|\w+)(\s*:.+)?", "Conversion Error"),
    "mask": (r".+", "size, elapsed"),
    "order": (r"any", "any"),
    "tolerance": (r"0|0?\.\d+|\d(\.\d+)?[eE]-0*[1-9]\d*", "1e-6"),
    "audit": (r"ignore\s*,\s*\S.*", "ignore, the lesson shows this trap"),
    "needs": (r"[A-Za-z_]\w*(\s*,\s*[A-Za-z_]\w*)*", "server"),
    "exercise": (EXERCISE_ID_PATTERN, "4.2"),
    "title": (r".+", "Failures per system"),
    "points": (r"\d{1,6}(\.\d{1,3})?", "2"),
    "task": (r".*", "Count the failed jobs."),
    "hint": (r".+", "FILTER narrows one aggregate."),
    "verify": (r".+", "FROM 'out/x.parquet'"),
    "accept": (r".+", "count(*) ==> count(id)"),
    "reject": (r".+", ">= 10 ==> > 10"),
    "because": (r".+", "Ten itself counts too."),
    "types": (r"exact", "exact"),
    "rule": (r".+", "A failed step fails its job."),
}
