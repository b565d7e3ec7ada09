from .listing import drop_suspects as drop_suspects
from .listing import suspects as suspects
