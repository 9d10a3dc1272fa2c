"""What a holder of the key might try. Each forgery edits the full story, and returns the faults that it must cause.

Where it can, a forgery covers its tracks: outcomes and totals are made to follow from the lie. So it is the rule that
the forgery is named for which catches it, and nothing else.

Each public function of a module here, but for `tools`, is a forgery.
"""

from inspect import getmembers, isfunction


def all_in(*modules):
    return [
        function
        for module in modules
        for name, function in getmembers(module, isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    ]
