"""Learning a tokenizer from text: corpus -> word counts -> one trainer a file -> spec."""

from tokenyard.training.corpus import Corpus
from tokenyard.training.options import Options
from tokenyard.training.pipeline import Training
from tokenyard.training.progress import Progress
from tokenyard.training.report import Report

__all__ = ["Corpus", "Options", "Progress", "Report", "Training"]
