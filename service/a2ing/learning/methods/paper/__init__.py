"""A2ING and its novelty buffer as Bouguelia, Belaïd and Belaïd published them (ICPR 2014)."""
