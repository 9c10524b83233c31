import os

# A test that found its artifact in the cache would not test the compiler.
os.environ["RLX_CACHE_MB"] = "0"
