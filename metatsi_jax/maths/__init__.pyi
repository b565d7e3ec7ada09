from .embedding import embed as embed
