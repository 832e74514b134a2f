import io

page = io.StringIO()
print(sum(page.write("naïve ") + page.tell() for _ in range(200_000)))
