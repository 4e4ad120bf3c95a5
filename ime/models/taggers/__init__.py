"""Sequence taggers (HMM, MEMM, CRF, SENNA) that convert pinyin to hanzi or tag words."""
