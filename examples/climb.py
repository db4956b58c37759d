"""Improve a Chinese NER model one step at a time, and print the test F1 after each.

python examples/climb.py TRAIN DEV TEST
"""

import sys

import crfc

SINGLE = "U0:%x[0,0]\nB\n"
WINDOW = """\
U-2:%x[-2,0]
U-1:%x[-1,0]
U+1:%x[1,0]
U+2:%x[2,0]
U-2-1:%x[-2,0]/%x[-1,0]
U-1+0:%x[-1,0]/%x[0,0]
U+0+1:%x[0,0]/%x[1,0]
U+1+2:%x[1,0]/%x[2,0]
"""
CLASSES = """\
Uclass:%x[-1,0|class]/%x[0,0|class]/%x[1,0|class]
Uending:%x[0,0|in("炎 瘤 症 癌 病")]/%x[1,0|in("炎 瘤 症 癌 病")]
"""


def main(train_path: str, dev_path: str, test_path: str) -> None:
    train, dev, test = map(crfc.read, (train_path, dev_path, test_path))

    def show(step: str, tagger: crfc.Tagger) -> None:
        print(f"{100 * crfc.evaluate(tagger, test).f1:6.2f}  {step}")

    show("single characters", crfc.train(train, template=SINGLE))
    show("a window", crfc.train(train, template=SINGLE + WINDOW))
    template = SINGLE + WINDOW + CLASSES
    show("character classes", crfc.train(train, template=template))
    show("a frequency cut-off", crfc.train(train, template=template, min_count=2))
    show("dictionaries", crfc.train(train, template=template, min_count=2, mine=True))
    tuning = crfc.tune(train, template=template, min_count=2, mine=True, dev=dev, l1=0)
    show(f"tuned L2 ({tuning.best.l2:g})", tuning.tagger)
    l2 = tuning.best.l2
    stopped = crfc.train(train, template=template, min_count=2, mine=True, l2=l2, dev=dev)
    show("early stopping", stopped)
    show("the preset, with no options", crfc.train(train))


if __name__ == "__main__":
    main(*sys.argv[1:])
