import warnings
warnings.simplefilter("error")
# --- next run ---
import warnings
warnings.warn("only a warning")
