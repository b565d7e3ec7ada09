from .corpus import City as City
from .corpus import load_corpus as load_corpus
