"""Plain text: sentences, spans, dates and stopwords."""
