"""The Neatwork service. Importing it never imports TensorFlow."""
