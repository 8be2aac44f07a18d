"""The audit: does a fine-tuned model remember the people in its training data?"""
