OrderedDict = dict  # It keeps its order too. `methods/containers.py` has the two methods that differ.
