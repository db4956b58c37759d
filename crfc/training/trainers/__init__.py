"""How the objective is minimised. A new trainer is one module, and one line here."""

from crfc.training.trainers.base import Trainer
from crfc.training.trainers.iis import IIS
from crfc.training.trainers.lbfgs import LBFGS
from crfc.training.trainers.mistakes import AROW, PassiveAggressive, Perceptron
from crfc.training.trainers.sgd import SGD

TRAINERS: frozendict[str, type[Trainer]] = frozendict(
    lbfgs=LBFGS,
    iis=IIS,
    sgd=SGD,
    perceptron=Perceptron,
    pa=PassiveAggressive,
    arow=AROW,
)
