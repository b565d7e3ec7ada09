from .backtest import evaluate as evaluate
from .scores import Evaluation as Evaluation
