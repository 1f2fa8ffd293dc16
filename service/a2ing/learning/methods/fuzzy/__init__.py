"""The distance-based online classifiers of Jędrzejowicz and Jędrzejowicz (2016)."""
