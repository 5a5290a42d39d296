# delta-rs, the oracle and the peer for Delta Lake. Its dependencies have no build for the main environment's Python.
name: lakepack-delta
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - deltalake=1.5.0
  - pyarrow=25.0.0
