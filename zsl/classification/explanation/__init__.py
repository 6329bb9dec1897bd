"""Why a new class scores as it does."""
