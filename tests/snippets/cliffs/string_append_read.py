# executor: needed
def ends_a_line(text):
    return text[-1] == "\n"


def build(count):
    text = ""
    for number in range(count):
        if text[-2:] != "é\n" or ends_a_line(text):
            text += "row of a report, "
        text += "é\n" if number % 5 == 0 else "; "
    return text


text = build(200_000)
print(len(text), text[-19:])
