from .backtest import Evaluation as Evaluation
from .backtest import evaluate as evaluate
