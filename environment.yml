# From the repository's root: conda env create --file environment.yml
name: sentx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - accelerate>=1.10
  - jupyterlab>=4.2
  - lxml>=5
  - matplotlib-base>=3.9
  - nbconvert>=7.16
  - nltk>=3.9
  - openpyxl>=3.1
  - pandas>=2.2
  - papermill>=2.6
  - pyarrow>=16
  - pytorch>=2.6
  - sacrebleu>=2.4
  - scikit-learn>=1.5
  - seaborn>=0.13.2
  - transformers>=5.0
  - pip
  - pip:
      - --editable .
