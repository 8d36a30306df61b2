# From the project's root: conda env create -f environment.yml && conda activate depbayes
name: depbayes
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
  - pip: # the same pinned versions as `make reproduce`
      - --requirement requirements.lock
      - --editable .
