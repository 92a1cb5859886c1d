"""Compiles split patterns.

pattern -> syntax tree -> program -> automaton -> safe boundaries -> segmenter
           parser.py      program.py automaton.py boundaries.py      segmenter.py
"""
