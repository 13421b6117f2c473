"""One module per library. Its `forms(case, arrays, threads)` yields ways to do the case, as
functions without arguments; the fastest counts. It yields none if the library cannot do the case.
"""
