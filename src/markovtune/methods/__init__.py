"""Ways to answer a question with a model. None of them sees a gold answer."""
