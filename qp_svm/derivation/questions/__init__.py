"""Answer extra questions: about a given model, new points, or leaving some points out."""
