class Hydra:
    def __del__(self):
        try:
            while True:
                pass
        finally:
            Hydra()
Hydra()
