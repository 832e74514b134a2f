# An image for Docker isolation, with numpy, pandas and matplotlib.
#
#     docker build --tag snipbox-data examples/data-image
ARG BASE=python:3.14-slim
FROM $BASE

RUN python3 -m pip install --no-cache-dir numpy pandas matplotlib

# The official images have no .pyc files, and a container's read-only root cannot keep any.
RUN python3 -m compileall -q -x site-packages "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"

# There is no screen. And numpy would start a thread for each of the host's cores, though the
# container has a share of one and a cap on its threads.
ENV MPLBACKEND=Agg OPENBLAS_NUM_THREADS=1
